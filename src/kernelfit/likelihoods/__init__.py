"""How a reading arises from the curve."""

from kernelfit.likelihoods.base import Likelihood
from kernelfit.likelihoods.censored import CensoredNoise as CensoredNoise
from kernelfit.likelihoods.gaussian import GaussianNoise
from kernelfit.likelihoods.pass_fail import PassFail as PassFail
from kernelfit.likelihoods.student_t import StudentT

__all__ = ["GaussianNoise", "Likelihood", "StudentT"]

"""Write the example workbook from the public-domain record that comes with statsmodels."""

import xlsxwriter
from statsmodels.datasets import co2

CREDIT = [
    "Monthly means of weekly atmospheric CO2 at Mauna Loa Observatory, Hawaii, 1980 to 2001.",
    "Measured by C. D. Keeling and T. P. Whorf, Scripps Institution of Oceanography, at NOAA's observatory.",
    "Published by the Carbon Dioxide Information Analysis Center, Oak Ridge National Laboratory (2004).",
    "Public domain. Taken from the co2 data set of statsmodels.",
]


def main() -> None:
    monthly = co2.load_pandas().data["co2"].loc["1980":].resample("MS").mean().dropna()
    with xlsxwriter.Workbook(
        "src/kernelfit/examples/mauna-loa-co2.xlsx", {"default_date_format": "yyyy-mm-dd"}
    ) as book:
        sheet = book.add_worksheet("data")
        sheet.set_column(0, 1, 12)
        sheet.write_column(0, 0, ["Date", *(month.replace(day=15).date() for month in monthly.index)])
        sheet.write_column(0, 1, ["CO₂ (ppm)", *monthly.round(2)])
        book.add_worksheet("credit").write_column(0, 0, CREDIT)


if __name__ == "__main__":
    main()

"""Controls, tables and charts. The user's text reaches them only as values, never as markup."""

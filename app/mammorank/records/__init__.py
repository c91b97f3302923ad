"""The database: its tables, migrations, and the queries that more than one package needs."""

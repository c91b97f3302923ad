"""Cases to fill a demonstration's database with, through the same functions as real ones."""

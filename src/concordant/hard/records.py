"""The catalog records of this family."""

from .._index import Index

RECORDS: tuple[Index, ...] = ()

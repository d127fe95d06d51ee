"""The functions of `pyspark.sql.functions`. Each only names a call; `sql.builtins` says what it does."""

from types import ModuleType as _Module

from firesteel.sql.column import Column as Column
from firesteel.sql.functions.aggregates import *
from firesteel.sql.functions.basics import *
from firesteel.sql.functions.collections import *
from firesteel.sql.functions.dates import *
from firesteel.sql.functions.documents import *
from firesteel.sql.functions.encodings import *
from firesteel.sql.functions.maths import *
from firesteel.sql.functions.strings import *
from firesteel.sql.functions.udfs import *
from firesteel.sql.functions.windows import *
from firesteel.sql.types import ArrayType as ArrayType
from firesteel.sql.types import StringType as StringType
from firesteel.sql.types import StructType as StructType

# Programs written for Spark 3 count on a star import for those classes too. It mustn't replace their `collections`.
globals()["__all__"] = [name for name, value in globals().items() if name[0] != "_" and not isinstance(value, _Module)]

"""The functions of `pyspark.sql.functions`. Each only names a call; `sql.builtins` says what it does."""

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

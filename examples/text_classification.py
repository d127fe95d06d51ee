"""text_classification.py POSTS.tsv: learn each post's topic from its words, and test that on posts held out."""

import sys

from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import IDF, CountVectorizer, IndexToString, RegexTokenizer, StopWordsRemover, StringIndexer
from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("text classification").getOrCreate()
posts = spark.read.csv(sys.argv[1], sep="\t", schema="topic string, text string")
training, test = posts.randomSplit([0.8, 0.2], seed=1)

topics = StringIndexer(inputCol="topic", outputCol="label").fit(training.cache())
pipeline = Pipeline(
    stages=[
        topics,
        RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\W+"),
        StopWordsRemover(inputCol="words", outputCol="terms"),
        CountVectorizer(inputCol="terms", outputCol="counts", vocabSize=5000, minDF=5),
        IDF(inputCol="counts", outputCol="features"),
        LogisticRegression(regParam=0.01, maxIter=30),
        IndexToString(inputCol="prediction", outputCol="guess", labels=topics.labels),
    ]
)
predictions = pipeline.fit(training).transform(test).select("topic", "guess", "label", "prediction").cache()

print("Guesses for each topic")
predictions.groupBy("topic").pivot("guess").count().na.fill(0).orderBy("topic").show()
print(f"Accuracy: {MulticlassClassificationEvaluator(metricName='accuracy').evaluate(predictions):.3f}")
spark.stop()

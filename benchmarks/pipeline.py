"""The scikit-learn peer as a whole process.

python -m benchmarks.pipeline train|classify CORPUS MODEL_FILE
"""

import sys
from pathlib import Path

import joblib
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.common import index

if __name__ == "__main__":
    job, folder, model_file = sys.argv[1:]
    labels, files = zip(*index(Path(folder)), strict=True)
    if job == "train":
        words = CountVectorizer(input="filename", encoding="latin-1")
        joblib.dump(make_pipeline(words, MultinomialNB()).fit(files, labels), model_file)
    else:
        print(*joblib.load(model_file).predict_proba(files)[:, 1], sep="\n")

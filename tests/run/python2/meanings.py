# -*- coding: utf-8 -*-
"""Each entry has another value on Python 3, or raises there."""
import cPickle as pickle
import csv
import itertools
import math
import random
import string
import sys
from itertools import chain, izip
from math import ceil

import numpy as np
import tensorflow as tf

from shelf import Box

reload(sys)
sys.setdefaultencoding("utf8")


class Countdown(object):
    def __init__(self, left):
        self.left = left

    def __iter__(self):
        return self

    def next(self):
        if not self.left:
            raise StopIteration, "done"
        self.left -= 1
        return self.left

    def __cmp__(self, other):
        return cmp(self.left, other.left)

    def __nonzero__(self):
        return self.left > 0

    def __div__(self, parts):
        return self.left * 10 / parts

    def values(self):
        return {"left": self.left}


def area((width, height), scale=2L):
    return width * height / scale


def halved(row):
    return row / 2


found = {}
found["division"] = [7 / 2, -7 / 2, 7 / 2., 2 * 7 / 4 * 3 / 2, 1e0 / 4, True / 2, area((3, 3)), Box().half(), (7 /
    2), 7 % 4 / 2, 2 ** 3 / 3, -(3 / 2), Countdown(1) / 3, 010 / 3]
whole, parts = np.arange(5), np.arange(5.)
same = parts
whole /= 2
parts /= 2
found["arrays"] = [whole, same, np.arange(5) / 2, 7 / np.arange(1, 6), np.divide(np.arange(5), 2), range(5) / np.int32(2)]
found["rounding"] = [round(0.5), round(2.5), round(-2.5), round(2.675, 2), round(0.125, 2), round(25, -1), round(3) / 2,
                     math.floor(3.5) / 2, ceil(2.5) / 2, int(math.ceil(7 / 2)), round(np.float32(4.5))]
pairs, doubled = zip([1, 2], [3, 4]), map(lambda (a, b): a * b, [(1, 2), (3, 4)])
found["lists"] = [len(pairs), len(list(pairs)), sum(doubled), sum(doubled), len(filter(None, [0, 1]) + range(2)),
                  len(map(None, [1], [1, 2])), len(filter(str.isdigit, "a12") + "3"), reduce(max, xrange(4))]
counts = {1: 5, 2: 6}
for key in counts.keys():
    if counts.has_key(key) and key <> 2:
        del counts[key]
found["dicts"] = [counts.keys()[0], np.mean(counts.values()), counts.iteritems().next()[1], Countdown(3).values()["left"]]
order = [3, 1, 2]
order.sort(lambda a, b: b - a)
found["order"] = order + sorted(order, cmp=cmp) + [x.left for x in sorted([Countdown(2), Countdown(1)])]
found["classes"] = list(Countdown(3)) + [Countdown(2).next(), bool(Countdown(0)), Countdown(1) == Countdown(1)]
found["endless"] = list(chain(*itertools.islice(izip(itertools.count(), itertools.imap(abs, itertools.count())), 2)))
random.seed(3)
order = range(9)
random.shuffle(order)
found["draws"] = order + [random.randint(1, 99), random.randrange(2, 50, 3), random.choice(order)]
found["draws"] += random.sample(order, 3) + random.sample(xrange(500), 7)
found["draws"] += [random.Random(2).randint(0, 99)]
best = None
found["least"] = [-5 > best, best >= 0]
with open("rows.csv", "wb") as stream:
    csv.writer(stream).writerow([1, "é"])
pickle.dump(np.arange(3), open("kept.pkl", "w"))
row = csv.reader(open("rows.csv", "rb")).next()
found["text"] = [len(row[1].decode("utf8")), len(unicode("é", "utf8")), isinstance(u"a", basestring), len(ur"\d"),
                 len("\u00e9"), len(string.letters), len(`12`), pickle.load(file("kept.pkl")).sum(), sys.maxint > 9]
ids = dict((word.encode("UTF-8"), at) for at, word in enumerate([u"a", u"é"]))
found["encoded"] = [ids.get("a", -1), ids.get(row[1], -1), ids.get("b", -1), len("%s" % u"ab".encode("utf8")),
                    len(u"é".encode("utf8")), np.array([u"12".encode("utf8")]).dtype.kind == "S"]
try:
    int("x")
except ValueError, error:
    print >> sys.stderr, "caught", error
with tf.Session() as session:
    rows = tf.data.Dataset.range(3, 6).map(halved).batch(3).make_one_shot_iterator().get_next()
    found["tensors"] = session.run([tf.constant([7, -7, 1]) / 2, 7 / tf.constant([2, 3, 4]), rows])
    found["dimension"] = int(tf.zeros(7).shape[0] / 2)
np.savez(sys.argv[1], **found)

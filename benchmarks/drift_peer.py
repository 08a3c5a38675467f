"""The drift analysis written plainly in scikit-learn, with the same folds, penalties, trees and simulations.

Done in full it takes many minutes. With `sampled`, each kind of fit is run once, and every other fit of that kind is
charged at the first one's time per row. All else is run as it stands.
"""

import time
import warnings

import numpy as np
from scipy.special import logit
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import StandardScaler

from fairweigh.studies.drift.learners import penalty_grid

warnings.simplefilter("ignore")


class Peer:
    """`x` holds dummy columns with NaN for blanks, and rows are in order of `cohort`."""

    def __init__(self, x, y, cohort, fold, last_training, *, sampled):
        self.x, self.y, self.cohort, self.fold, self.sampled = x, y, cohort, fold, sampled
        self.training = np.flatnonzero(cohort <= last_training)
        self.later = [np.flatnonzero(cohort == one) for one in np.unique(cohort[cohort > last_training])]
        self.first, self.charged = {}, 0.0

    def once(self, kind, rows, work):
        if self.sampled and kind in self.first:
            answer, per_row = self.first[kind]
            self.charged += per_row * len(rows)
            return answer
        start = time.perf_counter()
        answer = work()
        self.first[kind] = answer, (time.perf_counter() - start) / len(rows)
        return answer

    def prepared(self, rows, wanted):
        """Both sets of rows, filled and scaled from the first."""

        imputer = KNNImputer(n_neighbors=5, keep_empty_features=True).fit(self.x[rows])
        scaler = StandardScaler().fit(filled := imputer.transform(self.x[rows]))
        return scaler.transform(filled), scaler.transform(imputer.transform(self.x[wanted]))

    def fit(self, method, x, y, fold, weights=None, penalty=None):
        # liblinear penalizes the intercept, so that column is scaled up to spare it.
        solver = (
            {"solver": "liblinear", "intercept_scaling": 10} if method == "lasso" else {"solver": "newton-cholesky"}
        )
        if method == "forest":
            model = RandomForestClassifier(100, min_samples_leaf=13, random_state=0)
        elif method == "logistic" or penalty:
            model = LogisticRegression(C=penalty or np.inf, l1_ratio=float(method == "lasso"), **solver)
        else:
            model = LogisticRegressionCV(
                Cs=1 / (len(y) * penalty_grid(method, len(y))),
                l1_ratios=[float(method == "lasso")],
                cv=PredefinedSplit(fold),
                scoring="neg_log_loss",
                **solver,
            )
        return self.once((method, penalty is None), y, lambda: model.fit(x, y, sample_weight=weights))

    def forward(self, methods, rows, wanted, weights=None):
        x, new = self.prepared(rows, wanted)
        return [self.fit(one, x, self.y[rows], self.fold[rows], weights).predict_proba(new)[:, 1] for one in methods]

    def retrained(self, method, x, y, fold):
        penalty = float(np.ravel(self.fit(method, x, y, fold).C_)[0]) if method in ("lasso", "ridge") else None
        risk = np.empty(len(y))
        for held in (fold == one for one in np.unique(fold)):
            risk[held] = self.fit(method, x[~held], y[~held], fold[~held], penalty=penalty).predict_proba(x[held])[:, 1]
        return risk

    def run(self, methods, resamples):
        """Seconds taken or charged, and each method's slope in each later cohort."""
        start, later = time.perf_counter(), np.concatenate(self.later)
        risks = np.empty((len(methods), len(self.y)))
        risks[:, later] = self.forward(methods, self.training, later)
        for held in (self.fold[self.training] == one for one in np.unique(self.fold)):
            risks[:, self.training[held]] = self.forward(methods, self.training[~held], self.training[held])
        slopes = [[measures(risk[rows], self.y[rows]) for rows in (self.training, *self.later)] for risk in risks]
        self.rankings(methods, risks, resamples)
        self.backtest(methods, risks)
        return time.perf_counter() - start + self.charged, np.array(slopes)[:, 1:, 0]

    def rankings(self, methods, risks, resamples):
        x, later_x = self.prepared(self.training, np.concatenate(self.later))
        own = [self.prepared(rows, rows[:1])[0] for rows in self.later]
        rng, truth, risks = np.random.default_rng(0), risks[0].copy(), risks.copy()
        for draw in range(resamples + 1):
            y = rng.random(len(truth)) < truth if draw else self.y
            for method, risk in zip(methods, risks, strict=True):
                if draw:
                    old = self.fit(method, x, y[self.training], self.fold[self.training])
                    risk[len(x) :] = old.predict_proba(later_x)[:, 1]
                for rows, filled in zip(self.later, own, strict=True):
                    agreement(risk[rows], self.retrained(method, filled, y[rows], self.fold[rows]))

    def backtest(self, methods, risks):
        for recent, rows in zip(self.later, self.later[1:], strict=False):
            known = np.arange(rows[0])
            age = self.cohort[known[-1]] - self.cohort[known]
            updates = self.forward(methods, known, rows) + self.forward(methods, known[age < 2], rows)
            updates += self.forward(methods, known, rows, 0.5**age)
            for risk in risks:
                line = LogisticRegression(C=np.inf).fit(log_odds(risk[recent]), self.y[recent])
                updates.append(line.predict_proba(log_odds(risk[rows]))[:, 1])
            for risk in updates:
                measures(risk, self.y[rows])


def log_odds(risk):
    return logit(risk.clip(1e-6, 1 - 1e-6))[:, None]


def measures(risk, y):
    line = LogisticRegression(C=np.inf).fit(log_odds(risk), y)
    return risk @ y / (risk @ risk), roc_auc_score(y, risk), y.sum() / risk.sum(), line.coef_[0, 0]


def agreement(old, new):
    top = [risk >= np.quantile(risk, 0.75) for risk in (old, new)]
    return spearmanr(old, new).statistic, (top[0] & top[1]).sum() / top[0].sum()

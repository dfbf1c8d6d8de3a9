"""Allefeld, Müller and Kurths (2007): eigenvalue clusters. Each case yields its claims."""

from functools import cache

import numpy as np
import scipy.linalg

import streamopn as so
from streamopn.phase.given import PairPhase
from streamopn.simulate import samples
from streamopn.sync.single_cluster import single_cluster

from .claim import above, near, same

RHOS = ((0.95, 0.9, 0.85, 0.8, 0.75), (0.9, 0.85, 0.8, 0.75), (0.85, 0.8, 0.75))
STRENGTHS = (3.894055, 3.041893, 2.278892)


def plv(phases):
    sync = so.SyncMatrix(phases.shape[1])
    for block in np.array_split(phases, 7):
        sync.update_many(block)
    return sync.plv


def three_clusters(between):
    within = scipy.linalg.block_diag(*(np.ones((len(rho), len(rho))) for rho in RHOS))
    matrix = np.outer(np.concatenate(RHOS), np.concatenate(RHOS)) * np.maximum(within, between)
    np.fill_diagonal(matrix, 1)
    return matrix


@cache
def one_cluster(seed):
    """For 20 oscillators: the single-cluster ρ², and the participation in the strongest cluster."""
    random = np.random.default_rng(seed)
    spread = np.sqrt(-2 * np.log(random.uniform(0, 1, 20)))
    matrix = plv(random.uniform(-np.pi, np.pi, (100, 1)) + random.normal(0, spread, (100, 20)))
    found = so.eigen_clusters(matrix)
    return single_cluster(matrix) ** 2, np.where(found.labels == 0, found.participation, 0)


@cache
def chain_matrices(seed):
    """The chain's PLV from the whole run, and from 100 samples with noise of half the signal's SD."""
    pairs = samples("chain", variables="xy", rate=0.5, seed=seed)
    few = pairs[:: len(pairs) // 100]
    noisy = few + np.random.default_rng(seed).normal(0, 0.5 * pairs.std(axis=0), few.shape)
    return plv(PairPhase(40).transform(pairs)), plv(PairPhase(40).transform(noisy))


def members(found):
    return ", ".join(
        f"{cluster[0] + 1}–{cluster[-1] + 1}" if np.all(np.diff(cluster) == 1) else str(np.add(cluster, 1))
        for cluster in found.members
    )


def made_up(between, eigenvalues):
    found = so.eigen_clusters(three_clusters(between))
    yield same("Eigenvalues over 1", "3", [str((found.eigenvalues > 1).sum())])
    for k, value in enumerate(eigenvalues):
        yield near(f"λ{k + 1}", "", found.eigenvalues[k], value, 1e-6)
    yield same("Clusters", "1–5, 6–9, 10–12", [members(found)])
    for k, value in enumerate(STRENGTHS):
        yield near(f"Strength {k + 1}, trimmed", "", found.strengths[k], value, 1e-6)


def separate_clusters(seeds):
    """Three separate clusters"""
    return made_up(0, STRENGTHS)


def coupled_clusters(seeds):
    """Three coupled clusters"""
    return made_up(0.2, (4.445016, 2.739401, 2.031081))


def single(seeds):
    """One cluster of 20"""
    runs = [one_cluster(seed) for seed in seeds]
    yield above(
        "Correlation of ρ² with participation", "near 1", [np.corrcoef(run)[0, 1] for run in runs], 0.92, 3
    )
    squares, participation = np.hstack(runs)
    left_out = np.mean(participation[squares < 0.15] == 0)
    yield above("Share with participation 0, of ρ² < 0.15", "most", [left_out], 0.5, 2)


def chain_claims(runs, strengths, tolerances):
    yield same("Clusters", "1–16, 17–20", [members(found) for found in runs])
    for k, (paper, strength, tolerance) in enumerate(
        zip(("near 16", "near 4"), strengths, tolerances, strict=True)
    ):
        yield near(f"Strength {k + 1}", paper, [found.strengths[k] for found in runs], strength, tolerance)


def chain(seeds):
    """Chain of 20"""
    runs = [so.eigen_clusters(chain_matrices(seed)[0]) for seed in seeds]
    yield from chain_claims(runs, (15.07, 3.62), (0.5, 0.25))
    lowest = [str(found.participation.argmin() + 1) for found in runs]
    yield same("Lowest participation at", "the border", lowest, "16")


def noisy_chain(seeds):
    """Chain of 20, 100 noisy samples"""
    runs = [so.eigen_clusters(chain_matrices(seed)[1]) for seed in seeds]
    yield from chain_claims(runs, (12.81, 3.19), (0.7, 0.35))


CASES = [separate_clusters, coupled_clusters, single, chain, noisy_chain]

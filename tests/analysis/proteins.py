"""Random proteins and their relatives."""

from emmareport.dataset import AMINO_ACIDS


def random_protein(random, length):
    return "".join(random.choice(list(AMINO_ACIDS), length))


def mutate(random, sequence, rate, indels=0):
    """Substitute that share of the residues, then insert or delete a few short stretches."""
    letters = list(sequence)
    for position in random.permutation(len(letters))[: round(rate * len(letters))]:
        letters[position] = random.choice(list(AMINO_ACIDS.replace(letters[position], "")))
    for position in random.integers(len(letters), size=indels):
        letters[position : position + 2] = random_protein(random, random.integers(5))
    return "".join(letters)

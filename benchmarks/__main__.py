"""Print the benchmarks as Markdown tables. Usage: python -m benchmarks [JOB ...]"""

import json
import sys

from benchmarks.measure import python

# Each job runs in a process of its own, so that none inherits another's memory or threads.
JOBS = {
    "core": "core.run",
    "sample": "builds.sample",
    "scaling": "builds.scaling",
    "first-build": "builds.first_build",
    "embedding": "embedding.run",
    "aligngram": "aligngram.run",
    "verdict": "verdict.run",
}

if unknown := set(sys.argv[1:]) - set(JOBS):
    sys.exit(f"There is no job {min(unknown)}. Choose from {', '.join(JOBS)}.")
for job in sys.argv[1:] or JOBS:
    module, function = JOBS[job].split(".")
    code = f"import json, benchmarks.{module} as m; print(json.dumps(m.{function}()))"
    rows = [f"| {what} | {result} |" for what, result in json.loads(python("-c", code).output)]
    print(f"| {job} | Result |", "|---|---|", *rows, "", sep="\n", flush=True)

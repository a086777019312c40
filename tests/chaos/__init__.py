"""The chaos test: numbered jobs run while faults strike, and a checker reads what happened.

workloads.py  the kinds of job, and how they are pushed      (add to KINDS)
faults.py     what goes wrong                                (add a @fault)
outages.py    the same, for whole hosts and for everybody    (add a @fault)
checks.py     what must hold all the same                    (add a @check)
              flow_checks.py and group_checks.py have those of flows, limits and groups
setups.py     the deployments of Redis
trial.py      one run, which ends in the Evidence that the checks read
"""

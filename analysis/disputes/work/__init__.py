"""Whose work was overwritten, swept up or lost, and by whom.

`changes`, `acts` and `refs` keep the facts: what happened to each file, and what moves work about.
`explain` names the party behind a watched change. `editors` and `rivalry` show cheaply that most checkouts and
files are one party's. For the rest, `overwrites`, `committed`, `sweeps`, `discards`, `stashes`, `branches`
and `switches` each judge one kind of cause and return `Loss`es. One incident is often seen by several of
them, so `disputes` groups the losses between two parties, a day (`days`) at a time, into one finding.
`persons_files` and `blind_pushes` find what only a call's output shows. `versions` lists a file's history.
"""

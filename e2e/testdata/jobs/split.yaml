# An index for each value, after a rebuild: two homes, the members of each, and clones of the first members.
index: e2e_pinned_split-{side}
alias: e2e_pinned_split
key: [id]
max_indices: 5
query: |
  SELECT id, IF(id < 3, 'left', 'right') AS side, 'row' AS v FROM UNNEST(sequence(1, 3)) t(id)

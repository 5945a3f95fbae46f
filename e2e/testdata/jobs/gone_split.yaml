# An index for each value, one of which holds a document for a row that is gone.
index: e2e_pinned_gone_split-{side}
alias: e2e_pinned_gone_split
key: [id]
query: |
  SELECT id, IF(id < 3, 'left', 'right') AS side FROM UNNEST(sequence(1, 3)) t(id) WHERE id <> 2

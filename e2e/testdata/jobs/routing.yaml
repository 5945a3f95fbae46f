# Routed documents on several shards. The salt holds the column's name in lower case.
index: e2epinned_routing
key: [id]
routing: Region
settings: {number_of_shards: 3}
query: |
  SELECT * FROM (VALUES (1, 'north'), (2, 'south'), (3, 'é'), (4, NULL)) t(id, region)

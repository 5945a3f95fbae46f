# `make dist` runs this, and adds the image and the chart.
version: 2
project_name: trino2es

snapshot:
  version_template: "{{ .Env.DIST_VERSION }}"

builds:
  - &program
    id: trino2es
    binary: trino2es
    main: ./starter
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X trino2es/host.Version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: trino2es-worker
    binary: trino2es-worker
    main: ./worker

archives:
  - formats: [tar.gz]
    files: [LICENSE, README.md, CHANGELOG.md, CONTRIBUTING.md, docs, examples, deploy]

nfpms:
  - formats: [deb]
    description: Keeps Elasticsearch indices equal to Trino queries
    maintainer: The trino2es project
    license: Apache-2.0
    section: database
    dependencies: [ca-certificates]
    contents:
      - {src: deploy/debian/trino2es-worker.service, dst: /usr/lib/systemd/system/trino2es-worker.service}
      - {src: deploy/debian/worker.env, dst: /etc/trino2es/worker.env, type: config|noreplace, file_info: {mode: 0600}}
      - {src: LICENSE, dst: /usr/share/doc/trino2es/copyright}
      - {src: CHANGELOG.md, dst: /usr/share/doc/trino2es/CHANGELOG.md}
    scripts:
      postinstall: deploy/debian/postinst
      preremove: deploy/debian/prerm

checksum:
  disable: true # dev/dist lists the image and the chart as well

changelog:
  disable: true

# Builds the archives, the wheels and their checksums in dist/. See docs/releases.md.
version: 2
project_name: qtool

builds:
  - main: ./cmd/qtool
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      # Each wheel carries the very binary of its archive.
      post:
        - cmd: python3 -m pip wheel --no-deps --wheel-dir dist/wheels .
          env:
            - GOOS={{ .Os }}
            - GOARCH={{ .Arch }}
            - QTOOL_BINARY={{ .Path }}
            - SETUPTOOLS_SCM_PRETEND_VERSION={{ .Version }}

archives:
  - files: [LICENSE, README.md, docs]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/wheels/*.whl

snapshot:
  # A form that Python's packaging accepts too.
  version_template: "{{ incpatch .Version }}.dev0+g{{ .ShortCommit }}"

release:
  disable: true
changelog:
  disable: true

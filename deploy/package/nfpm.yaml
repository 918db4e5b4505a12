# The deb and the rpm. tools/release runs nfpm on this, in a folder with the files of the archive.
# Nothing here may lie in a path of Hadoop's, such as /etc/hadoop or /usr/bin/yarn.
name: heddle
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: "1"
section: admin
maintainer: Heddle maintainers
license: Apache-2.0
description: |-
  Apache Hadoop YARN in one static binary
  A ResourceManager, a NodeManager and the commands that use them. They speak
  YARN's protocols and read its configuration, so Spark, MapReduce, Flink and
  Tez run on them unmodified.

contents:
  - {src: heddle, dst: /usr/bin/heddle}
  - {src: deploy/*.service, dst: /usr/lib/systemd/system/}
  - {src: man/man1/*, dst: /usr/share/man/man1/}
  - {src: completions/heddle.bash, dst: /usr/share/bash-completion/completions/heddle}
  - {src: completions/_heddle, dst: /usr/share/zsh/vendor-completions/_heddle, packager: deb}
  - {src: completions/_heddle, dst: /usr/share/zsh/site-functions/_heddle, packager: rpm}

  - {dst: /usr/share/heddle, type: dir}
  - {src: deploy/*.conf, dst: /usr/share/heddle/}
  - {src: deploy/grafana-dashboard.json, dst: /usr/share/heddle/}
  - {src: deploy/prometheus-rules.yml, dst: /usr/share/heddle/}
  - {src: deploy/spark-gpus.sh, dst: /usr/share/heddle/}

  - {dst: /usr/share/doc/heddle, type: dir}
  - {src: "*.md", dst: /usr/share/doc/heddle/}
  - {src: docs, dst: /usr/share/doc/heddle/docs, type: tree}
  - {src: LICENSE, dst: /usr/share/doc/heddle/copyright, packager: deb}
  - {src: THIRD_PARTY_LICENSES, dst: /usr/share/doc/heddle/THIRD_PARTY_LICENSES, packager: deb}
  - {dst: /usr/share/licenses/heddle, type: dir, packager: rpm}
  - {src: LICENSE, dst: /usr/share/licenses/heddle/LICENSE, type: license, packager: rpm}
  - {src: THIRD_PARTY_LICENSES, dst: /usr/share/licenses/heddle/THIRD_PARTY_LICENSES, type: license, packager: rpm}

scripts:
  postinstall: package/postinstall
  preremove: package/preremove
  postremove: package/postremove

overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [bash, coreutils, shadow-utils]

rpm:
  buildhost: localhost # and not this machine's name, which would differ between builds
  requires:
    post: [coreutils, shadow-utils]

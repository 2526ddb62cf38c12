# A release appears only once the sandbox images of its version are in the registry.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

concurrency: release-${{ github.ref }}

defaults:
  run:
    shell: bash

env:
  VERSION: ${{ github.ref_name }}
  REGISTRY: ${{ vars.IMAGE_REGISTRY }}

jobs:
  # The parsers are C, so each platform builds its own.
  binaries:
    strategy:
      matrix:
        include:
          # A binary needs the glibc that it was linked with, and Debian 12's is older than the runner's.
          - { platform: linux_amd64, runner: ubuntu-24.04, container: "buildpack-deps:bookworm" }
          - { platform: linux_arm64, runner: ubuntu-24.04-arm, container: "buildpack-deps:bookworm" }
          - { platform: darwin_amd64, runner: macos-15-intel, container: "" }
          - { platform: darwin_arm64, runner: macos-15, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 45
    steps:
      - if: env.REGISTRY == ''
        run: |
          echo "::error::Set the repository variable IMAGE_REGISTRY to the host of GitHub's container registry."
          exit 1
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Trust the checkout, which is not the container's user's
        if: matrix.container != ''
        run: git config --global --add safe.directory '*'
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - run: scripts/release "$VERSION"
        env:
          GOFLAGS: -trimpath
          MACOSX_DEPLOYMENT_TARGET: "13.0"
      - uses: actions/upload-artifact@v6
        with:
          name: archive-${{ matrix.platform }}
          path: bin/release/hydra_${{ env.VERSION }}_${{ matrix.platform }}.tar.gz
          if-no-files-found: error

  # The released binary builds them: it pulls no image without the name and the labels that it gives one.
  images:
    needs: binaries
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: archive-linux_${{ matrix.arch }}
      - run: tar -xzf ./*.tar.gz --strip-components 1
      - name: Build and inspect
        run: |
          ./hydra sandbox build --json | jq -er '.images[].name' >"images-$ARCH.txt"
          xargs -n 1 ./hydra sandbox inspect --image <"images-$ARCH.txt"
          ./hydra demo --model scripted/demo --sandbox docker
      - name: Push
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          while IFS=/: read -r owner kind hash; do
            pushed=$REGISTRY/${GITHUB_REPOSITORY,,}/$kind:$VERSION-$ARCH
            docker tag "$owner/$kind:$hash" "$pushed"
            docker push "$pushed"
          done <"images-$ARCH.txt"
      - uses: actions/upload-artifact@v6
        with:
          name: images-${{ matrix.arch }}
          path: images-${{ matrix.arch }}.txt

  publish:
    needs: [binaries, images]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      # HYDRA_IMAGE_REPOSITORY looks an image up by its hash, and a person by its version.
      - name: Name each image for both architectures
        run: |
          diff images-amd64.txt images-arm64.txt
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          while IFS=/: read -r _ kind hash; do
            image=$REGISTRY/${GITHUB_REPOSITORY,,}/$kind
            docker buildx imagetools create --tag "$image:$hash" --tag "$image:$VERSION" \
              "$image:$VERSION-amd64" "$image:$VERSION-arm64"
          done <images-amd64.txt
      - name: Publish the archives
        run: |
          releases=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases
          sed "s|releases=''|releases='$releases'|" scripts/install.sh >install.sh
          sha256sum hydra_*.tar.gz install.sh >SHA256SUMS
          images=$REGISTRY/${GITHUB_REPOSITORY,,}
          cat >notes.md <<END
          Install with \`curl -fsSL $releases/download/$VERSION/install.sh | sh -s -- --version $VERSION\`, and run \`hydra demo\`.
          It needs git, and Docker or bubblewrap. The Linux binaries run on Debian 12 and later. The macOS ones are
          not notarised, and have only been started.

          With \`HYDRA_IMAGE_REPOSITORY=$images\`, hydra pulls its sandbox images instead of building them.
          They are also \`$images/python:$VERSION\`, and likewise \`node\` and \`go\`. Named with \`--image\`, they get
          a project's dependencies only through \`--setup\`. The desktop for apps is always built on your machine.
          END
          case $VERSION in *-*) early=true ;; *) early=false ;; esac
          gh release create "$VERSION" --verify-tag --prerelease="$early" --title "HydraNet $VERSION" \
            --notes-file notes.md hydra_*.tar.gz install.sh SHA256SUMS

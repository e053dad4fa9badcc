name: Release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+*']

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: azure/setup-helm@v4
      - uses: docker/setup-buildx-action@v3

      - name: Name what is published
        run: |
          {
            echo "VERSION=${GITHUB_REF_NAME#v}"
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "CHARTS=oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
            echo "OUT=$RUNNER_TEMP/release"
          } >> "$GITHUB_ENV"

      - name: Pack the chart and the npm package
        run: |
          npm ci
          .github/pack "$VERSION" "$IMAGE" "$OUT"

      - name: Log in
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"

      # The last stage runs nothing, so arm64 needs no emulator.
      - name: Publish the image
        run: |
          docker buildx build --platform linux/amd64,linux/arm64 --sbom=true --provenance=true --push \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --metadata-file "$RUNNER_TEMP/image.json" --tag "$IMAGE:$VERSION" .
          echo "$IMAGE:$VERSION@$(jq -r '."containerimage.digest"' "$RUNNER_TEMP/image.json")" > "$OUT/image.txt"

      - name: Publish the chart
        run: helm push "$OUT/gpu-ledger-chart-$VERSION.tgz" "$CHARTS"

      - name: Publish the files
        run: |
          cd "$OUT"
          sha256sum image.txt >> SHA256SUMS
          flags=(--repo "$GITHUB_REPOSITORY" --verify-tag --notes-file notes.md)
          [[ $VERSION != *-* ]] || flags+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" gpu-ledger-* image.txt SHA256SUMS

name: crdlint
description: Run crdlint ci, annotate the pull request with its findings, and write them to the job summary. It needs Go on the PATH.

inputs:
  against:
    description: The git ref to check for breaking changes against, or empty for none. The checkout needs fetch-depth 0.
    default: ${{ github.base_ref && format('origin/{0}...HEAD', github.base_ref) || '' }}
  against-crds:
    description: The path of the old CRDs. If it is set, it is used in place of against.
    default: ""
  baseline:
    description: A file of accepted findings. By default, the one that the settings name.
    default: ""
  fail-on:
    description: The lowest severity that fails the job, error or warning. By default, that of the settings, or else warning.
    default: ""
  working-directory:
    description: The folder that has .crdlint.yaml.
    default: .

# Inputs reach the scripts only through the environment, so that the shell never reads them as code.
runs:
  using: composite
  steps:
    - name: Compute the cache key
      id: key
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        sources=$(cd "$GITHUB_ACTION_PATH" && find cmd internal go.mod go.sum -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | git hash-object --stdin)
        # The settings name the pinned controller-gen.
        settings=$(find . -maxdepth 1 -name '.crdlint.y*ml' -exec cat {} + | git hash-object --stdin)
        prefix="crdlint-$RUNNER_OS-$RUNNER_ARCH-$sources-"
        echo "prefix=$prefix" >> "$GITHUB_OUTPUT"
        echo "key=$prefix$settings" >> "$GITHUB_OUTPUT"

    # The last three paths are crdlint's own cache on Linux, macOS and Windows.
    - name: Restore crdlint and the pinned controller-gen
      id: restore
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.key.outputs.key }}
        restore-keys: ${{ steps.key.outputs.prefix }}
        path: |
          ${{ runner.temp }}/crdlint-bin
          ~/.cache/crdlint/controller-gen
          ~/Library/Caches/crdlint/controller-gen
          ~/AppData/Local/crdlint/controller-gen

    - name: Build crdlint and the pinned controller-gen
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        bin="$RUNNER_TEMP/crdlint-bin"
        if [[ ! -d $bin ]]; then
          # The job's own flags and workspace are meant for its project, whose Go may also be older than crdlint needs.
          GOBIN="$bin" GOFLAGS='' GOWORK=off GOTOOLCHAIN=auto go -C "$GITHUB_ACTION_PATH" install ./cmd/crdlint
        fi
        echo "$bin" >> "$GITHUB_PATH"
        # If this fails, the next run of crdlint says why.
        "$bin/crdlint" install-generator || true

    # The cache is saved here, and not when the job ends, since that happens only if the job has no findings.
    - name: Save them
      if: steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.key.outputs.key }}
        path: |
          ${{ runner.temp }}/crdlint-bin
          ~/.cache/crdlint/controller-gen
          ~/Library/Caches/crdlint/controller-gen
          ~/AppData/Local/crdlint/controller-gen

    - name: Run crdlint ci
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AGAINST: ${{ inputs.against }}
        AGAINST_CRDS: ${{ inputs.against-crds }}
        BASELINE: ${{ inputs.baseline }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: |
        flags=(--format=github "--summary-file=$GITHUB_STEP_SUMMARY")
        if [[ -n $AGAINST_CRDS ]]; then
          flags+=("--against-crds=$AGAINST_CRDS")
        else
          flags+=("--against=$AGAINST")
        fi
        if [[ -n $BASELINE ]]; then
          flags+=("--baseline=$BASELINE")
        fi
        if [[ -n $FAIL_ON ]]; then
          flags+=("--fail-on=$FAIL_ON")
        fi
        crdlint ci "${flags[@]}"

package controllergen

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/load"
)

// cacheFormat is a part of every key. Change it when an entry's encoding changes, or the way in which a job is run.
const cacheFormat = "crdlint output 1"

// cacheKey returns a digest of all that the output of a job depends on.
func (p *Program) cacheKey(job Job, toolchain load.Toolchain) (string, error) {
	// The size and time tell two builds of one release apart. Another Go may format the generated code differently.
	binary, err := os.Stat(p.binary)
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%q\n%q %d %d\n", cacheFormat, p, binary.Size(), binary.ModTime().UnixNano())
	fmt.Fprintf(digest, "%q %q\n%q %q %q\n", toolchain, os.Getenv("GODEBUG"), job.Generator, job.Options, job.Header)
	err = job.Packages.WriteDigest(digest)
	return hex.EncodeToString(digest.Sum(nil)), err
}

// outputCache keeps the files of successful jobs, one file on disk for each job. It reports no errors: an entry that cannot be
// read or written only means that the generator has to run. Several processes may use it at once, since entries are replaced
// atomically.
type outputCache struct {
	// dir is "" if the user has no cache folder.
	dir        string
	maxBytes   int64
	maxEntries int
}

func newOutputCache(cacheDir string) outputCache {
	if cacheDir == "" {
		return outputCache{}
	}
	return outputCache{dir: filepath.Join(cacheDir, "output"), maxBytes: 128 << 20, maxEntries: 1000}
}

// checksum covers the key too, so that an entry under a wrong name does not count.
func checksum(key string, encoded []byte) []byte {
	digest := sha256.New()
	digest.Write([]byte(key))
	digest.Write(encoded)
	return digest.Sum(nil)
}

func (c outputCache) get(key string) (files []File, isCached bool) {
	if c.dir == "" {
		return nil, false
	}
	path := filepath.Join(c.dir, key)
	entry, err := safefile.Read(path)
	if err != nil || len(entry) < sha256.Size {
		return nil, false
	}
	sum, encoded := entry[:sha256.Size], entry[sha256.Size:]
	if !bytes.Equal(sum, checksum(key, encoded)) || gob.NewDecoder(bytes.NewReader(encoded)).Decode(&files) != nil {
		return nil, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // for trim
	return files, true
}

func (c outputCache) put(key string, files []File) {
	var encoded bytes.Buffer
	if c.dir == "" || gob.NewEncoder(&encoded).Encode(files) != nil || os.MkdirAll(c.dir, 0o777) != nil {
		return
	}
	path := filepath.Join(c.dir, key)
	_ = os.Remove(path) // a damaged entry may be read-only, or a symlink to a file that must not be replaced
	if _, err := safefile.Write(path, append(checksum(key, encoded.Bytes()), encoded.Bytes()...)); err == nil {
		c.trim()
	}
}

// trim removes the entries that were used longest ago, until the rest is within the limits.
func (c outputCache) trim() {
	listed, _ := os.ReadDir(c.dir)
	var entries []fs.FileInfo
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil && len(entry.Name()) == hex.EncodedLen(sha256.Size) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for i, entry := range entries {
		if size += entry.Size(); size > c.maxBytes || i >= c.maxEntries {
			_ = os.Remove(filepath.Join(c.dir, entry.Name())) // another process may have been first
		}
	}
}

//go:build hack

// Command dist builds an archive of crdlint for each OS/ARCH that it is given, and their checksums, under dist.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(platforms []string) error {
	if err := errors.Join(os.RemoveAll("dist"), os.Mkdir("dist", 0o777)); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range platforms {
		name, archive, err := build(platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join("dist", name), archive, 0o666); err != nil {
			return err
		}
		fmt.Println(filepath.Join("dist", name))
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join("dist", "checksums.txt"), checksums, 0o666)
}

func build(platform string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "crdlint-dist")
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()
	system, arch, _ := strings.Cut(platform, "/")
	binary, extension, pack := filepath.Join(stage, "crdlint"), ".tar.gz", packTar
	if system == "windows" {
		binary, extension, pack = binary+".exe", ".zip", packZip
	}
	cmd := exec.Command("go", "build", "-buildvcs=auto", "-trimpath", "-ldflags=-s -w", "-o", binary, "./cmd/crdlint")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", nil, err
	}
	// The archive is named after the version that the binary itself will report.
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return "", nil, err
	}
	var out bytes.Buffer
	err = errors.Join(os.WriteFile(filepath.Join(stage, "README.md"), readme, 0o666), os.CopyFS(filepath.Join(stage, "docs"), os.DirFS("docs")),
		pack(&out, os.DirFS(stage)))
	return fmt.Sprintf("crdlint_%s_%s_%s%s", strings.Trim(info.Main.Version, "()"), system, arch, extension), out.Bytes(), err
}

func packTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}

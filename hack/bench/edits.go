//go:build hack && unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const edits = 1000

func timeEdits(crdlint, scratch string) error {
	apis, err := readCorpus()
	if err != nil {
		return err
	}
	fmt.Println("\n| API | Cold run | Median edit | share | 9 in 10 edits | share | MiB in each quarter |\n|---|---|---|---|---|---|---|")
	for _, api := range apis {
		dir := filepath.Join(scratch, api.name)
		files, err := copyForEditing(api, dir)
		if err != nil {
			return err
		}
		cold, err := medians(5, command{dir, []string{crdlint}, func() error { return nil }, 0})
		if err != nil {
			return err
		}
		waits, memory, err := editAtRandom(crdlint, files)
		if err != nil {
			return err
		}
		slices.Sort(waits)
		fmt.Printf("| %s | %.2f s |", api.name, cold[0].seconds)
		for _, wait := range []time.Duration{waits[edits/2], waits[edits*9/10]} {
			fmt.Printf(" %d ms | %.2f |", wait.Milliseconds(), wait.Seconds()/cold[0].seconds)
		}
		fmt.Printf(" %s |\n", strings.ReplaceAll(strings.Trim(fmt.Sprint(memory), "[]"), " ", ", "))
	}
	return nil
}

// copyForEditing makes a project in which an API's module is the user's own, and returns the files of its packages.
func copyForEditing(api corpusAPI, dir string) (files []string, err error) {
	goCommand := func(dir string, args ...string) []string {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		out, failure := cmd.Output()
		err = errors.Join(err, failure)
		return strings.Split(strings.TrimSpace(string(out)), "\n")
	}
	module := goCommand(corpusDir, "list", "-f", "{{.Module.Path}}\n{{.Module.Dir}}", api.pattern)
	if err != nil {
		return nil, err
	}
	settings := fmt.Appendf(nil, "packages: [%s]\ncrdOptions: %q\ndisable: [protected-group]\n", api.pattern, api.options)
	err = errors.Join(os.CopyFS(dir, os.DirFS(corpusDir)), os.CopyFS(filepath.Join(dir, "api"), os.DirFS(module[1])),
		os.WriteFile(filepath.Join(dir, ".crdlint.yaml"), settings, 0o666))
	goCommand(dir, "mod", "edit", "-replace", module[0]+"=./api")
	files = goCommand(dir, "list", "-f", "{{range .GoFiles}}{{$.Dir}}/{{.}}\n{{end}}", api.pattern)
	return files, err
}

var taggedField = regexp.MustCompile("(?m)^\t\\w+ .*`json:\"\\w")

// editAtRandom types above seeded fields. Each edit is new to the server, and changes a schema: in turns, its
// description and its title. It returns the wait for each, and the peak memory in each quarter of them.
func editAtRandom(crdlint string, files []string) (waits []time.Duration, memory [4]int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	defer cancel()
	e, err := startEditor(ctx, crdlint)
	if err != nil {
		return nil, memory, err
	}
	type field struct {
		file, text string
		at         int
	}
	var fields []field
	for _, file := range files {
		content, _ := os.ReadFile(file) // go list ends each package with an empty line
		text := string(content)
		places := taggedField.FindAllStringIndex(text, -1)
		for _, at := range places {
			fields = append(fields, field{file, text, at[0]})
		}
		if places != nil {
			if err := e.open(ctx, file, text); err != nil {
				return nil, memory, err
			}
		}
	}
	random, f := rand.New(rand.NewPCG(1, 1)), field{}
	for i := range edits {
		if i%10 == 0 {
			f = fields[random.IntN(len(fields))]
		}
		line := fmt.Sprintf([]string{"\t// Edit %d.\n", "\t// +kubebuilder:title=Edit%d\n"}[i%2], i)
		wait, editErr := e.edit(ctx, f.file, f.text[:f.at]+line+f.text[f.at:])
		used, memoryErr := residentMebibytes(strconv.Itoa(e.process.Process.Pid))
		if err := errors.Join(editErr, memoryErr); err != nil {
			return nil, memory, err
		}
		waits, memory[i*4/edits] = append(waits, wait), max(memory[i*4/edits], used)
	}
	return waits, memory, nil
}

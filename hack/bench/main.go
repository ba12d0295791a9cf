//go:build hack && unix

// Command bench prints the tables of docs/development/performance.md. Its arguments are the binaries of crdlint and controller-gen,
// and any other builds of crdlint to time on an operator's controllers.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: bench CRDLINT CONTROLLER-GEN [OTHER-CRDLINT...]")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(crdlint, generator string, others []string) (err error) {
	if crdlint, err = filepath.Abs(crdlint); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "crdlint-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if err := compareOnCorpus(crdlint, generator, scratch); err != nil {
		return err
	}
	if err := compareWithMakefiles(crdlint, scratch); err != nil {
		return err
	}
	if err := compareCIWithCommands(crdlint, scratch); err != nil {
		return err
	}
	if err := compareOnOperator(append([]string{crdlint}, others...)); err != nil {
		return err
	}
	if err := compareLayers(crdlint, scratch); err != nil {
		return err
	}
	if err := compareSizes(crdlint, scratch); err != nil {
		return err
	}
	return timeEdits(crdlint, scratch)
}

const corpusDir = "testdata/corpus"

type corpusAPI struct{ name, pattern, options string }

func readCorpus() (apis []corpusAPI, err error) {
	table, err := os.ReadFile(filepath.Join(corpusDir, "apis.tsv"))
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		apis = append(apis, corpusAPI{cells[0], cells[1], cells[2]})
	}
	return apis, err
}

func compareOnOperator(builds []string) error {
	const dir, module, rounds = "testdata/operator", "sigs.k8s.io/lws", 5
	var commands []command
	for _, build := range builds {
		path, err := filepath.Abs(build)
		if err != nil {
			return err
		}
		// An older build may not know all the settings of this repository.
		args := []string{path, "controllers", module + "/api/...", module + "/pkg/...", "--config", os.DevNull}
		commands = append(commands, command{dir, args, func() error { return nil }, 0})
	}
	results, err := medians(rounds, commands...)
	if err != nil {
		return err
	}
	fmt.Printf("\n| Build | crdlint controllers | time | memory |\n|---|---|---|---|\n| this one | %s | | |\n", results[0])
	for i, other := range results[1:] {
		time, memory := results[0].over(other)
		fmt.Printf("| %s | %s | %.2f | %.2f |\n", builds[i+1], other, time, memory)
	}
	return nil
}

func compareOnCorpus(crdlint, generator, scratch string) error {
	const dir, rounds = corpusDir, 9
	apis, err := readCorpus()
	if err != nil {
		return err
	}
	fmt.Println("| API | controller-gen | crdlint | time | memory | crdlint generate | time | memory |\n|---|---|---|---|---|---|---|---|")
	var logSums [4]float64
	for _, api := range apis {
		name, pattern, options := api.name, api.pattern, api.options
		out := filepath.Join(scratch, "crds")
		// gateway-api adds its approval annotation after generating. The server still judges each CRD.
		common := []string{pattern, "--crd-options", options, "--disable", "protected-group"}
		empty := func() error { return os.RemoveAll(out) }
		results, err := medians(rounds,
			command{dir, []string{generator, strings.TrimSuffix("crd:"+options, ":"), "paths=" + pattern, "output:crd:dir=" + out}, empty, 0},
			command{dir, append([]string{crdlint}, common...), empty, 0},
			command{dir, append([]string{crdlint, "generate", "-o", out}, common...), empty, 0})
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s |", name, results[0])
		for i, ours := range results[1:] {
			time, memory := ours.over(results[0])
			fmt.Printf(" %s | %.2f | %.2f |", ours, time, memory)
			logSums[2*i] += math.Log(time)
			logSums[2*i+1] += math.Log(memory)
		}
		fmt.Println()
	}
	mean := func(i int) float64 { return math.Exp(logSums[i] / float64(len(apis))) }
	fmt.Printf("| geometric mean | | | **%.2f** | **%.2f** | | **%.2f** | **%.2f** |\n", mean(0), mean(1), mean(2), mean(3))
	return nil
}

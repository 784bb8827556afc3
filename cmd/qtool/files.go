package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/atomicfile"
	"github.com/urfave/cli/v2"
)

// checkOutputs refuses, before any work starts, a file named by one of the given flags that cannot be written, or that
// is also an argument or the value of another flag with TakesFile set.
func (c *call) checkOutputs(flags ...string) error {
	for _, name := range flags {
		path := c.String(name)
		if path == "" && c.IsSet(name) {
			return usageError("%s needs a file name, but is empty", dashed(name))
		}
		if path == "" {
			continue
		}
		if slices.ContainsFunc(c.filesBesides(name), func(other string) bool { return sameFile(path, other) }) {
			return usageError("%s %s would overwrite another of this command's files; choose a new name", dashed(name), path)
		}
		if err := atomicfile.Check(path); err != nil {
			return err
		}
	}
	return nil
}

// filesBesides lists the paths that the command line names, but for that of one flag.
func (c *call) filesBesides(name string) []string {
	paths := c.Args().Slice()
	for _, flag := range c.Command.Flags {
		switch flag := flag.(type) {
		case *cli.StringFlag:
			if flag.TakesFile && !slices.Contains(flag.Names(), name) {
				paths = append(paths, c.String(flag.Name))
			}
		case *cli.StringSliceFlag:
			if flag.TakesFile {
				paths = append(paths, c.StringSlice(flag.Name)...)
			}
		}
	}
	var named []string
	for _, path := range paths {
		_, afterSignature, _ := strings.Cut(path, "=")
		for _, pattern := range []string{path, afterSignature} {
			matches, _ := filepath.Glob(pattern) // A malformed pattern is a plain name.
			named = append(append(named, pattern), matches...)
		}
	}
	return named
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	absoluteA, _ := filepath.Abs(a)
	absoluteB, _ := filepath.Abs(b)
	return absoluteA == absoluteB
}

// writeFile replaces the file at path with what fill writes, unless that fails or the command is interrupted.
func (c *call) writeFile(path string, fill func(io.Writer) error) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		if err := fill(w); err != nil {
			return err
		}
		return c.ctx.Err()
	})
}

// writeBytes is writeFile for contents that are at hand.
func (c *call) writeBytes(path string, data []byte) error {
	return c.writeFile(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

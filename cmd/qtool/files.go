package main

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/atomicfile"
	"github.com/urfave/cli/v2"
)

// files is what a call remembers of the files that it works on.
type files struct {
	// outputFlags names the flags that give its outputs.
	outputFlags []string
	// eval is the samples of --eval, once those of --data are open. checkData finds the faults in the latter.
	eval      dataset.Data
	checkData func() error
	// model is the first that was read, whose bundle may have a tokenizer for the samples.
	model *modelFile
	// classes is read once, since its file may be a pipe.
	classes []string
}

// checkOutputs refuses, before any work starts, a file named by one of the given flags that cannot be written, or that
// is also an argument or the value of another flag with TakesFile set. openData holds them against the samples' files.
func (c *call) checkOutputs(flags []string) error {
	c.outputFlags = slices.DeleteFunc(slices.Clone(flags), func(name string) bool { return !c.IsSet(name) })
	for _, name := range c.outputFlags {
		path := c.String(name)
		if path == "" || path == "-" {
			return usageError("%s needs a file name, such as /dev/stdout for standard output, but is %q", dashed(name), path)
		}
		if err := cmp.Or(c.checkApart(name, c.filesBesides(name)), atomicfile.Check(path)); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(c.outputFlags, func(name string) bool { return isStandardOutput(c.String(name)) }) {
		os.Stdout = os.Stderr // The printed result would spoil the file.
	}
	return nil
}

// checkApart refuses an output that is one of the given files.
func (c *call) checkApart(flag string, others []string) error {
	path := c.String(flag)
	if i := slices.IndexFunc(others, func(other string) bool { return atomicfile.Same(path, other) }); i >= 0 {
		return usageError("%s %s would overwrite %s, another of this command's files; choose a new name", dashed(flag), path, others[i])
	}
	return nil
}

// filesBesides lists the paths that the command line names, but for that of one flag.
func (c *call) filesBesides(name string) []string {
	paths := c.Args().Slice()
	for _, flag := range c.Command.Flags {
		switch flag := flag.(type) {
		case *cli.StringFlag:
			if flag.TakesFile && flag.Name != name && c.IsSet(flag.Name) {
				paths = append(paths, c.String(flag.Name))
			}
		case *cli.StringSliceFlag:
			if !flag.TakesFile {
				continue
			}
			for _, source := range c.StringSlice(flag.Name) {
				_, afterSignature, _ := strings.Cut(source, "=")
				paths = append(paths, source, afterSignature)
			}
		}
	}
	return paths
}

// standardOutput keeps the file open once os.Stdout is replaced.
var standardOutput = os.Stdout

// isStandardOutput reports whether path leads to the file or pipe that standard output goes to.
func isStandardOutput(path string) bool {
	named, err := os.Stat(path)
	open, _ := standardOutput.Stat()
	return err == nil && named.Mode()&fs.ModeDevice == 0 && os.SameFile(named, open)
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

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/bundle"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/tokenizer"
)

// textOptions takes the tokenizer from --tokenizer, or else from the model's bundle.
func (c *call) textOptions() (opts dataset.TextOptions, err error) {
	opts.Column = c.String("text-column")
	b := cmp.Or(c.model.bundle, &bundle.Bundle{})
	switch {
	case c.IsSet("tokenizer"):
		opts.TokenizerName, opts.Tokenizer, err = readTokenizer(c.String("tokenizer"))
	case b.Tokenizer != nil && (c.IsSet("data") || c.IsSet("eval")):
		opts.TokenizerName = "the tokenizer in " + c.model.path
		if opts.Tokenizer, err = b.Tokenizer(); err != nil {
			err = fmt.Errorf("%s: %w", c.model.path, err)
		}
	}
	if opts.Start = b.StartTokens; b.StartText != "" {
		if t, err := tokenizer.Parse(opts.Tokenizer); err == nil { // Otherwise reading text will say why.
			opts.Start, _ = t.Encode(b.StartText)
		}
	}
	return opts, err
}

func readTokenizer(path string) (name string, contents []byte, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		files := []string{filepath.Join(path, "tokenizer.json"), filepath.Join(path, "tokenizer.model")}
		at := slices.IndexFunc(files, func(file string) bool { _, err := os.Stat(file); return err == nil })
		if at < 0 {
			return "", nil, usageError("--tokenizer %s holds no tokenizer.json or tokenizer.model; name the file itself", path)
		}
		path = files[at]
	}
	contents, err = inputfile.Read(path)
	return path, contents, err
}

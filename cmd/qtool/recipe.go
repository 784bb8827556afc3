package main

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/quantize"
)

var portTypes = []string{"", "float32", "int8", "uint8", "int16"}

// recipeFlags are those that a recipe file can stand for. Where both are given, the flag wins.
var recipeFlags = []cli.Flag{
	choiceFlag("scheme", "quantize by this `SCHEME` (by default int8, or a wider one where that damages the model, and dynamic for a language model)", "", "int8", "int16x8", "int4", "dynamic", "weight-only", "float16"),
	countFlag("weight-bits", "give weights 8 or 4 `BITS`, under dynamic and weight-only", "8"),
	countFlag("block-size", "give every `N` weights a scale, under dynamic and weight-only", "one a channel"),
	choiceFlag("target", "write a model that suits this `TARGET`", target.Names()...),
	choiceFlag("io", "give inputs and outputs this `TYPE` (by default float32 for litert and gpu, else the scheme's)", portTypes...),
	choiceFlag("input-type", "give inputs this `TYPE`", portTypes...),
	choiceFlag("output-type", "give outputs this `TYPE`", portTypes...),
	&cli.StringSliceFlag{Name: "input-range", Usage: "pin an input to a `RANGE`: LOW,HIGH or NAME=LOW,HIGH"},
	&cli.StringSliceFlag{Name: "output-range", Usage: "pin an output to a `RANGE` of the same form"},
	&cli.StringFlag{Name: "fold-mean", Usage: "have the model subtract `VALUES` from raw pixels itself: one, or one a channel"},
	&cli.StringFlag{Name: "fold-std", Usage: "have it then divide by `VALUES`"},
	&cli.BoolFlag{Name: "split-outputs", Usage: "give the parts of an output that differ much in size an output each", DisableDefaultText: true},
	choiceFlag("ranges", "choose ranges with this `ESTIMATOR`", "auto", "minmax", "percentile", "mse", "entropy"),
	&cli.StringSliceFlag{Name: "keep-float", Usage: "leave in float the ops of a kind, or whose output's name matches `PATTERN`"},
	&cli.BoolFlag{Name: "full-integer", Usage: "fail if an op would stay float; inputs and outputs default to integers", DisableDefaultText: true},
	&cli.BoolFlag{Name: "save-restore", Usage: "give a model with variables the signatures save and restore", Value: true},
	&cli.StringFlag{Name: "recipe", Usage: "take options and rules from the YAML or JSON `FILE`", TakesFile: true},
	&cli.StringFlag{Name: "save-recipe", Usage: "write what this run decided to `FILE`", TakesFile: true},
}

func (c *call) recipe() (r quantize.Recipe, err error) {
	if c.IsSet("recipe") {
		if r, err = quantize.ReadRecipe(c.String("recipe")); err != nil {
			return r, err
		}
	}
	override(c, c.String, &r.Scheme, "scheme")
	override(c, c.String, &r.Target, "target")
	override(c, c.Bool, &r.SplitOutputs, "split-outputs")
	override(c, c.Int, &r.WeightBits, "weight-bits")
	override(c, c.Int, &r.BlockSize, "block-size")
	override(c, c.String, &r.InputType, "io", "input-type")
	override(c, c.String, &r.OutputType, "io", "output-type")
	override(c, c.String, &r.Ranges, "ranges")
	override(c, c.Bool, &r.FullInteger, "full-integer")
	override(c, func(flag string) bool { return !c.Bool(flag) }, &r.NoSaveRestore, "save-restore")
	for _, pattern := range c.StringSlice("keep-float") {
		rule := quantize.Rule{Name: pattern, Precision: "float", Reason: "--keep-float asks for it"}
		if pattern == "" {
			return r, usageError("--keep-float needs a kind of op or a pattern, but is empty")
		} else if ops.Named(pattern) != nil {
			rule.Op, rule.Name = pattern, ""
		}
		r.Rules = append(r.Rules, rule)
	}
	return r, cmp.Or(c.pinRanges("input-range", &r.InputRanges), c.pinRanges("output-range", &r.OutputRanges),
		c.readNumbers("fold-mean", &r.FoldMean), c.readNumbers("fold-std", &r.FoldStd))
}

func (c *call) readNumbers(flag string, numbers *[]float64) (err error) {
	if c.IsSet(flag) {
		*numbers, err = c.numbers(flag)
	}
	return err
}

// override sets a field from the last of the flags that is given.
func override[T any](c *call, read func(flag string) T, field *T, flags ...string) {
	for _, flag := range flags {
		if c.IsSet(flag) {
			*field = read(flag)
		}
	}
}

func (c *call) pinRanges(flag string, ranges *map[string][2]float64) error {
	for _, text := range c.StringSlice(flag) {
		equals := strings.LastIndex(text, "=")
		bounds, _ := parseNumbers(text[equals+1:])
		if len(bounds) != 2 {
			return usageError("--%s takes LOW,HIGH or NAME=LOW,HIGH, such as -1,1; got %q", flag, text)
		}
		if *ranges == nil {
			*ranges = map[string][2]float64{}
		}
		(*ranges)[text[:max(equals, 0)]] = [2]float64(bounds)
	}
	return nil
}

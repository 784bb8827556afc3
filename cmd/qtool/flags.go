package main

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/urfave/cli/v2"
)

var (
	jsonFlag   = &cli.BoolFlag{Name: "json", Usage: "print the result as JSON", DisableDefaultText: true}
	quietFlag  = &cli.BoolFlag{Name: "quiet", Aliases: []string{"q"}, Usage: "show no progress and no warnings", DisableDefaultText: true}
	taskFlag   = choiceFlag("task", "judge the model by this `TASK`, not by the one that its outputs and labels suggest", append([]string{""}, compare.Tasks()...)...)
	effortFlag = choiceFlag("effort", "search for accuracy with this `EFFORT`", "standard", "fast", "thorough")
	htmlFlag   = &cli.StringFlag{Name: "html", Usage: "write a self-contained report page to `FILE`", TakesFile: true}
)

// outputFlag is the required -o of a command that writes a file.
func outputFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: usage, Required: true, TakesFile: true}
}

// choice is a flag that takes one of a few words.
type choice struct {
	*cli.StringFlag
	words []string
}

// choiceFlag takes one of words. The first is the default, and may be empty.
func choiceFlag(name, usage string, words ...string) cli.Flag {
	initial := words[0]
	if initial == "" {
		words = words[1:]
	}
	list := strings.Join(words, ", ")
	check := func(_ *cli.Context, word string) error {
		if slices.Contains(words, word) {
			return nil
		}
		return usageError("--%s takes one of %s, not %q%s", name, list, word, suggest.Hint(word, words))
	}
	return &choice{&cli.StringFlag{Name: name, Usage: usage + ": " + list, Value: initial, Action: check}, words}
}

// countFlag takes a whole number of at least 1. It reads as 0 if it is not given, which defaultText explains.
func countFlag(name, usage, defaultText string) cli.Flag {
	check := func(_ *cli.Context, n int) error {
		if n < 1 {
			return usageError("--%s must be at least 1, not %d", name, n)
		}
		return nil
	}
	return &cli.IntFlag{Name: name, Usage: usage, DefaultText: defaultText, Action: check}
}

// sizeFlag takes a number of bytes, which [parseSize] reads.
func sizeFlag(name, usage string) cli.Flag {
	check := func(_ *cli.Context, text string) error {
		if parseSize(text) > 0 {
			return nil
		}
		return usageError("--%s takes a size such as 262144, 250kB or 1.5MiB, where kB is 1000 bytes and KiB 1024; got %q", name, text)
	}
	return &cli.StringFlag{Name: name, Usage: usage, DefaultText: "none", Action: check}
}

// sizeForm has no commas, since one may mark thousands or decimals.
var sizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?(?:e\+?\d+)?) *(?:([kmg])(i?))?b?$`)

// parseSize returns 0 for what is no size.
func parseSize(text string) int {
	parts := sizeForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64)
	base, power := map[string]float64{"": 1000, "i": 1024}[parts[3]], map[string]float64{"k": 1, "m": 2, "g": 3}[parts[2]]
	return int(min(math.Round(number*math.Pow(base, power)), 0x1p62))
}

// numbers reads a flag that lists numbers, or returns nil if it is not given.
func (c *call) numbers(flag string) ([]float64, error) {
	numbers, ok := parseNumbers(c.String(flag))
	if c.IsSet(flag) && !ok {
		return nil, usageError("--%s takes numbers with commas between them, not %q", flag, c.String(flag))
	}
	return numbers, nil
}

func parseNumbers(list string) (numbers []float64, ok bool) {
	for text := range strings.SplitSeq(list, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, x)
	}
	return numbers, true
}

package diagnose

import (
	"slices"
	"strings"
	"unicode"
)

const fixInputRange = "calibrate on samples that are prepared like these (--normalize, or --mean and --std); or --input-range"

// anyOf joins the remedies that are not empty.
func anyOf(remedies ...string) string {
	return strings.Join(slices.DeleteFunc(remedies, func(remedy string) bool { return remedy == "" }), "; or ")
}

// atEffort words what an effort would do, and is empty if the model was made with that or more.
func (d *Diagnosis) atEffort(effort, effect string) string {
	efforts := []string{"fast", "standard", "thorough"}
	switch {
	case d.Effort == "":
		return "--effort " + effort + " (if not yet used) " + effect
	case slices.Index(efforts, d.Effort) < slices.Index(efforts, effort):
		return "--effort " + effort + " " + effect
	}
	return ""
}

// atFloatPorts is atEffort for what the standard effort does only between inputs and outputs that are float.
func (d *Diagnosis) atFloatPorts(effect string) string {
	standard := d.atEffort("standard", effect)
	switch {
	case !d.integerPorts:
		return standard
	case standard == "":
		return "--io float32 " + effect
	}
	return "--io float32 with --effort standard " + effect
}

// widen gives the flag that takes a layer out of int8. It names the layer by the first part of its name that
// no other layer has, since converters join the names of fused ops with semicolons.
func (d *Diagnosis) widen(l *Layer) string {
	if l.Kind == inputKind || l.Name == "" {
		return "--scheme int16x8"
	}
	pattern := l.Name
	for part := range strings.SplitSeq(l.Name, ";") {
		shared := func(other *Layer) bool { return other != l && strings.Contains(other.Name, part) }
		if part != "" && !slices.ContainsFunc(d.Layers, shared) {
			pattern = part
			break
		}
	}
	return "--keep-float '" + strings.Map(wildcardIfUnsafe, pattern) + "'"
}

// wildcardIfUnsafe replaces what would not survive being printed and pasted between a shell's quotes.
func wildcardIfUnsafe(r rune) rune {
	if r == '\'' || r == ' ' || !unicode.IsPrint(r) {
		return '?'
	}
	return r
}

package inputfile

import (
	"fmt"
	"strings"
)

// Fault is what is wrong with a file, or with one sample of it.
type Fault struct {
	Place string
	Err   error
}

func (f Fault) Error() string { return f.Place + ": " + f.Err.Error() }

func (f Fault) Unwrap() error { return f.Err }

// faults is an error about several files.
type faults []error

// Join is [errors.Join] for faults in samples. Its message has a line for each cause, with all the places that have it.
func Join(errs ...error) error {
	var all faults
	seen := map[string]bool{}
	for _, err := range errs {
		list, joined := err.(faults) //nolint:errorlint // A wrapped one has more to say.
		if !joined {
			list = faults{err}
		}
		for _, err := range list {
			if err != nil && !seen[err.Error()] {
				all, seen[err.Error()] = append(all, err), true
			}
		}
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	return all
}

func (all faults) Unwrap() []error { return all }

func (all faults) Error() string {
	const mostNamed = 100
	var lines []string
	places := map[string][]string{}
	for _, err := range all[:min(len(all), mostNamed)] {
		f, placed := err.(Fault) //nolint:errorlint // as above
		if !placed {
			lines = append(lines, err.Error())
			continue
		}
		cause := f.Err.Error()
		if places[cause] = append(places[cause], f.Place); len(places[cause]) == 1 {
			lines = append(lines, cause)
		}
	}
	for i, cause := range lines {
		if places[cause] != nil {
			lines[i] = strings.Join(places[cause], ", ") + ": " + cause
		}
	}
	if len(all) > mostNamed {
		lines = append(lines, fmt.Sprintf("and %d more", len(all)-mostNamed))
	}
	if len(lines) == 1 {
		return lines[0]
	}
	return fmt.Sprintf("the samples have %d faults:\n  %s", len(all), strings.Join(lines, "\n  "))
}

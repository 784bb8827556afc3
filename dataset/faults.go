package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/qtool-dev/qtool/dataset/internal/picture"
	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/npy"
)

// inFile names the file that an error is about, once.
func inFile(path string, err error) error {
	if failure, ok := err.(*fs.PathError); ok && failure.Path == path { //nolint:errorlint // A wrapped one has more to say.
		err = failure.Err
	}
	return inputfile.Fault{Place: path, Err: err}
}

// withLimitFlag adds the remedy to an error that a limit caused.
func withLimitFlag(err error) error {
	switch {
	case errors.Is(err, npy.ErrSpoolFull):
		return fmt.Errorf("%w; raise --max-unpacked-bytes, or save the samples as arrays with numpy.savez, which need no unpacking", err)
	case errors.Is(err, picture.ErrTooLarge):
		return fmt.Errorf("%w; shrink it, or raise --max-pixels", err)
	}
	return err
}

// places lists the first few of some rows or samples, and counts the rest.
type places struct {
	named []string
	count int
}

func (p *places) add(place string) {
	const mostNamed = 10
	if p.count++; p.count <= mostNamed {
		p.named = append(p.named, place)
	}
}

func (p places) String() string {
	if p.count > len(p.named) {
		return fmt.Sprintf("%s and %d more", strings.Join(p.named, ", "), p.count-len(p.named))
	}
	return strings.Join(p.named, ", ")
}

// badRows gathers the faults of one file: the first in full, and where the others are.
type badRows struct {
	first  error
	others places
}

// add reports whether it is of use to read on.
func (b *badRows) add(place string, err error) bool {
	if b.first == nil {
		b.first = err
	} else {
		b.others.add(place)
	}
	_, wholeFile := errors.AsType[unfit](err)
	return !wholeFile && !errors.Is(err, npy.ErrSpoolFull) && !errors.Is(err, inputfile.ErrChanged)
}

func (b *badRows) err() error {
	if b.others.count == 0 {
		return b.first
	}
	return fmt.Errorf("%w (also bad: %v)", b.first, b.others)
}

// check reads every sample, and gives a fault for each file that has bad ones.
func (l *loader) check(s *Set) (faults []error) {
	errs := l.readAll(s)
	for i := 0; i < len(errs); {
		p, row := s.locate(i)
		if errs[i] == nil {
			i++
			continue
		}
		bad := badRows{first: errs[i]}
		for i++; i < len(errs) && !p.images && s.picks[i] < p.first+p.rows; i++ {
			if errs[i] != nil {
				bad.others.add(p.sampleName(s.picks[i] - p.first))
			}
		}
		faults = append(faults, inFile(p.sampleName(row), withLimitFlag(bad.err())))
	}
	return faults
}

// readAll reads the samples on all cores, and gives the error of each.
func (l *loader) readAll(s *Set) []error {
	errs, done := make([]error, s.Len()), 0
	var counting sync.Mutex
	onAllCores(len(errs), func(i int, sample *Sample) {
		p, row := s.locate(i)
		errs[i] = p.check(row, sample)
		counting.Lock()
		defer counting.Unlock()
		if done++; l.Progress != nil {
			l.Progress("checking samples", done, len(errs))
		}
	})
	return errs
}

// onAllCores calls work for each number below count, with a sample to read into.
func onAllCores(count int, work func(i int, sample *Sample)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() {
			var sample Sample
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				work(i, &sample)
			}
		})
	}
	group.Wait()
}

func (p *part) check(row int, sample *Sample) error {
	if p.random {
		return nil
	}
	if err := p.read(row, sample); err != nil {
		return err
	}
	if label := sample.Target.Floats(); len(label) == 1 && !(math.Abs(float64(label[0])) <= math.MaxFloat32) {
		return fmt.Errorf("its label is %v, but must be finite; mend or remove the sample", label[0])
	}
	return nil
}

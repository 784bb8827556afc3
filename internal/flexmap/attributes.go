package flexmap

import (
	"errors"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/qtool-dev/qtool/internal/protobuf"
)

// Prefix begins the name of a Flex op: a custom op that stands for the TensorFlow op of the name that follows.
const Prefix = "Flex"

// The numbers of the protocol buffers' fields that matter here.
const (
	nodeAttribute               = 5
	entryKey, entryValue        = 1, 2
	intValue, floatValue, truth = 3, 4, 5
)

var errNoNode = errors.New("they hold no valid TensorFlow node")

// Options returns the numbers and booleans in the options of the named custom op, whether or not it is a Flex op.
func Options(name string, data []byte) (map[string]float64, error) {
	if strings.HasPrefix(name, Prefix) {
		return attributes(data)
	}
	return Numbers(data)
}

// attributes reads the options of a Flex op: a FlexBuffer vector of its name and of a NodeDef message.
func attributes(data []byte) (map[string]float64, error) {
	r := &flexReader{data: data}
	values, width := r.root(flexVector)
	count := r.count(values-width, width)
	start, sizeWidth := r.follow(values+width, width), 1<<(r.unsigned(values+count*width+1, 1)&3)
	size := r.count(start-sizeWidth, sizeWidth)
	if r.broken || count < 2 || size > len(data)-start {
		return nil, errNoNode
	}
	numbers := map[string]float64{}
	for _, entry := range r.fields(data[start:][:size]).Values(nodeAttribute) {
		pair := r.fields(entry)
		key, value := string(last(pair.Values(entryKey))), r.fields(last(pair.Values(entryValue)))
		if bits, n := protowire.ConsumeFixed32(last(value.Values(floatValue))); n > 0 {
			numbers[key] = float64(math.Float32frombits(bits))
		} else if number, n := protowire.ConsumeVarint(last(append(value.Values(intValue), value.Values(truth)...))); n > 0 {
			numbers[key] = float64(int64(number))
		}
	}
	if r.broken {
		return nil, errNoNode
	}
	return numbers, nil
}

func (r *flexReader) fields(message []byte) protobuf.Message {
	fields, whole := protobuf.Parse(message)
	r.broken = r.broken || !whole
	return fields
}

func last(values [][]byte) []byte {
	if len(values) == 0 {
		return nil
	}
	return values[len(values)-1]
}

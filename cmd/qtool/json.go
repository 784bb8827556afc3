package main

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
)

// marshalJSON gives the fields of a result, which is a struct, and its text.
func marshalJSON(result fmt.Stringer) ([]byte, error) {
	fields := jsonObject(reflect.Indirect(reflect.ValueOf(result)))
	return json.MarshalIndent(append(fields, member{"text", display.Text(result.String())}), "", "  ")
}

// jsonValue readies a value for json.Marshal, which refuses NaN and infinities: they become null.
// A nil list becomes an empty one.
func jsonValue(v reflect.Value) any {
	switch {
	case !v.IsValid(), v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return nil
	case marshalsItself(v.Type()):
		return v.Interface()
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return jsonValue(v.Elem())
	case reflect.Slice, reflect.Array:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = jsonValue(v.Index(i))
		}
		return items
	case reflect.Map:
		entries := map[string]any{}
		for key, entry := range v.Seq2() {
			entries[fmt.Sprint(key)] = jsonValue(entry)
		}
		return entries
	case reflect.Struct:
		return jsonObject(v)
	}
	return v.Interface()
}

// object is a JSON object that keeps the order of its members.
type object []member

type member struct {
	key   string
	value any
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([]string, len(o))
	for i, m := range o {
		value, err := json.Marshal(m.value)
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Sprintf("%q:%s", m.key, value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

func jsonObject(v reflect.Value) object {
	var o object
	for _, f := range jsonFields(v.Type()) {
		value, err := v.FieldByIndexErr(f.Index) // It fails within a nil embedded pointer.
		if err != nil || f.optional && (value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0) {
			continue
		}
		o = append(o, member{f.key, jsonValue(value)})
	}
	return o
}

type jsonField struct {
	reflect.StructField
	key      string
	optional bool
}

// jsonFields lists the fields of a struct that a json tag names, those of embedded structs too.
func jsonFields(t reflect.Type) []jsonField {
	var fields []jsonField
	for _, f := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key != "" && key != "-" {
			fields = append(fields, jsonField{f, key, slices.Contains([]string{"omitempty", "omitzero"}, options)})
		}
	}
	return fields
}

func marshalsItself(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

package main

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
)

// marshalJSON differs from json.MarshalIndent in two ways: NaN and infinities are null, and a nil list is empty.
func marshalJSON(result any) ([]byte, error) {
	return json.MarshalIndent(jsonValue(reflect.ValueOf(result)), "", "  ")
}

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

// jsonObject copies a struct to one with the same JSON fields, each of which can hold null.
func jsonObject(v reflect.Value) any {
	var fields []reflect.StructField
	var values []any
	for _, f := range jsonFields(v.Type()) {
		value, err := v.FieldByIndexErr(f.Index)
		if err != nil || f.optional && (value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0) {
			continue
		}
		tag := reflect.StructTag(fmt.Sprintf("json:%q", f.key))
		fields = append(fields, reflect.StructField{Name: f.Name, Type: reflect.TypeFor[any](), Tag: tag})
		values = append(values, jsonValue(value))
	}
	object := reflect.New(reflect.StructOf(fields)).Elem()
	for i := range values {
		object.Field(i).Set(reflect.ValueOf(&values[i]).Elem())
	}
	return object.Interface()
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

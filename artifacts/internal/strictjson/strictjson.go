// Package strictjson decodes JSON that nobody vouches for. It refuses a document that would take far
// more memory than its size, and one that encoding/json and other readers would understand differently.
package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
)

const (
	maxDepth = 256
	// A document may take baseAllowance, and allowancePerByte for each of its bytes.
	// Honest ones take less than their size.
	baseAllowance    = 32 << 20
	allowancePerByte = 2
	// mapCost is what a map takes before its entries.
	mapCost = 64
)

// Decode is json.Unmarshal, after the checks.
func Decode(content []byte, into any) error {
	s := scan{json.NewDecoder(bytes.NewReader(content)), baseAllowance + allowancePerByte*len(content)}
	s.tokens.UseNumber()
	if err := s.value(reflect.TypeOf(into), 0); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

type scan struct {
	tokens    *json.Decoder
	allowance int
}

var anyType = reflect.TypeFor[any]()

func (s *scan) spend(size int) error {
	s.allowance -= size
	if s.allowance < 0 {
		return errors.New("it holds far more values than a run's file of its size can")
	}
	return nil
}

// value passes over one value, and counts the memory that it would take as a kind.
func (s *scan) value(kind reflect.Type, depth int) error {
	if depth > maxDepth {
		return errors.New("it is nested too deeply")
	}
	token, err := s.tokens.Token()
	if err != nil || token == nil {
		return err
	}
	for ; kind.Kind() == reflect.Pointer; kind = kind.Elem() {
		s.allowance -= int(kind.Elem().Size())
	}
	switch token {
	case json.Delim('['):
		err = s.list(kind, depth)
	case json.Delim('{'):
		err = s.object(kind, depth)
	default:
		return s.spend(0)
	}
	if err == nil {
		_, err = s.tokens.Token()
	}
	return err
}

func (s *scan) list(kind reflect.Type, depth int) error {
	item := anyType
	if kind.Kind() == reflect.Slice {
		item = kind.Elem()
	}
	for s.tokens.More() {
		if err := s.spend(int(item.Size())); err != nil {
			return err
		}
		if err := s.value(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) object(kind reflect.Type, depth int) error {
	if kind.Kind() != reflect.Struct {
		s.allowance -= mapCost
	}
	seen := map[string]bool{}
	for s.tokens.More() {
		token, err := s.tokens.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if seen[key] {
			return fmt.Errorf("an object has the key %.80q twice", key)
		}
		seen[key] = true
		member, cost, err := memberOf(kind, key)
		if err == nil {
			err = s.spend(cost)
		}
		if err == nil {
			err = s.value(member, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func memberOf(kind reflect.Type, key string) (member reflect.Type, cost int, err error) {
	const keyCost = 16
	switch kind.Kind() {
	case reflect.Map:
		return kind.Elem(), keyCost + int(kind.Elem().Size()), nil
	case reflect.Struct:
		fields := fieldsOf(kind)
		if field, ok := fields[key]; ok {
			return field, 0, nil
		}
		// encoding/json would take "MEDIAN" for "median", and no other reader would.
		for name := range fields {
			if strings.EqualFold(name, key) {
				return nil, 0, fmt.Errorf("it spells the key %q as %q", name, key)
			}
		}
	}
	return anyType, keyCost + int(anyType.Size()), nil
}

var knownFields sync.Map

func fieldsOf(kind reflect.Type) map[string]reflect.Type {
	if known, ok := knownFields.Load(kind); ok {
		return known.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(kind) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && !field.Anonymous {
			name = field.Name
		}
		if field.IsExported() && name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	knownFields.Store(kind, fields)
	return fields
}

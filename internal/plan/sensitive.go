package plan

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
)

// Parcel is a plan on its way to another process of the same program.
// It holds the sensitive values, so it must reach no file.
type Parcel struct {
	JSON           []byte
	Texts, Secrets []string
	Dir            string
	Moved, Commits map[string]string
}

// Pack gives all of a plan but the contents of its files.
func (p *Plan) Pack() (Parcel, error) {
	encoded, err := json.Marshal(p)
	parcel := Parcel{JSON: encoded, Secrets: p.Secrets, Dir: p.Dir, Moved: p.Moved, Commits: p.Commits}
	eachSensitive(reflect.ValueOf(p), func(text Text, _ func(Text)) { parcel.Texts = append(parcel.Texts, text.value) })
	return parcel, err
}

// Unpack gives the plan back.
func (parcel Parcel) Unpack() (*Plan, error) {
	p := &Plan{Secrets: parcel.Secrets, Dir: parcel.Dir, Moved: parcel.Moved, Commits: parcel.Commits}
	if err := json.Unmarshal(parcel.JSON, p); err != nil {
		return nil, err
	}
	found := 0
	eachSensitive(reflect.ValueOf(p), func(text Text, set func(Text)) {
		found++
		if found <= len(parcel.Texts) {
			set(Text{parcel.Texts[found-1], text.sensitive})
		}
	})
	if found != len(parcel.Texts) {
		return nil, errors.New("the plan and its sensitive values do not fit together")
	}
	return p, nil
}

func eachSensitive(v reflect.Value, visit func(text Text, set func(Text))) {
	eachText(v, func(text Text, set func(Text)) {
		if len(text.sensitive) > 0 {
			visit(text, set)
		}
	})
}

// eachText visits the texts in a fixed order, wherever a plan comes to hold them.
func eachText(v reflect.Value, visit func(text Text, set func(Text))) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[Text]():
		visit(v.Interface().(Text), func(to Text) { v.Set(reflect.ValueOf(to)) })
	case kind == reflect.Pointer && !v.IsNil():
		eachText(v.Elem(), visit)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Tag.Get("json") != "-" {
				eachText(v.Field(i), visit)
			}
		}
	case kind == reflect.Slice:
		for i := range v.Len() {
			eachText(v.Index(i), visit)
		}
	case kind == reflect.Map:
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int {
			return strings.Compare(a.String(), b.String())
		}) {
			// A map's element cannot be set in place.
			element := reflect.New(v.Type().Elem()).Elem()
			element.Set(v.MapIndex(key))
			eachText(element, func(text Text, set func(Text)) {
				visit(text, func(to Text) {
					set(to)
					v.SetMapIndex(key, element)
				})
			})
		}
	}
}

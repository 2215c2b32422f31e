package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/plan"
)

// fields are the leaves of a value's JSON form, by dotted path.
type fields map[string]string

// hidden stands for a text that holds a secret, whatever the secret's name.
const hidden = "(sensitive)"

func fieldsOf(name string, value any) fields {
	f := fields{}
	var tree any
	encoded, err := json.Marshal(value)
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		err = decoder.Decode(&tree)
	}
	if err != nil {
		tree = fmt.Sprint(value)
	}
	f.gather(name, tree)
	return f
}

func (f fields) gather(path string, value any) {
	switch v := value.(type) {
	case nil:
	case []any:
		for i, item := range v {
			f.gather(fmt.Sprintf("%s[%d]", path, i), item)
		}
	case map[string]any:
		if _, secret := v["sensitive"].([]any); secret {
			f[path] = hidden
			return
		}
		_, expression := v["source"]
		for key, item := range v {
			// Where an expression was written changes nothing.
			if !expression || key != "where" {
				f.gather(strings.TrimPrefix(path+"."+key, "."), item)
			}
		}
	case string:
		f[path] = v
	default:
		f[path] = fmt.Sprint(v)
	}
}

// changedTo lists the fields that differ, but for those that same, if it is not nil, excuses.
func (f fields) changedTo(other fields, same func(path, before, after string) bool) (found changes) {
	paths := slices.Concat(slices.Collect(maps.Keys(f)), slices.Collect(maps.Keys(other)))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if before, after := f[path], other[path]; before != after && (same == nil || !same(path, before, after)) {
			found = append(found, Change{path, before, after})
		}
	}
	return found
}

// renames pairs what one site calls a thing with what the other does.
type renames [][2]string

func (r *renames) add(before, after string) {
	if before != after {
		*r = plan.Merge(*r, [2]string{before, after})
	}
}

// renamesOf pairs the values of site variables, what reruns replaced, the paths of files with equal content,
// and those of servers' hash_files.
func renamesOf(before, after *plan.Plan) (r renames) {
	for _, was := range before.Variables {
		if is := after.Variable(was.Name); is != nil && (was.Site || is.Site) {
			a, b := fieldsOf("", was.Value), fieldsOf("", is.Value)
			for _, leaf := range slices.Sorted(maps.Keys(a)) {
				r.add(a[leaf], b[leaf])
				r.add(strings.TrimRight(a[leaf], "/"), strings.TrimRight(b[leaf], "/"))
			}
		}
	}
	for _, replaced := range after.Replaced {
		r.add(replaced.Old, replaced.New)
	}
	for _, replaced := range before.Replaced {
		r.add(replaced.New, replaced.Old)
		for _, other := range after.Replaced {
			if other.Old == replaced.Old {
				r.add(replaced.New, other.New)
			}
		}
	}
	for _, was := range before.Files {
		for _, is := range after.Files {
			if was.SHA256 == is.SHA256 && was.Role != plan.RoleSource {
				r.add(was.Path, is.Path)
			}
		}
	}
	for i := range min(len(before.Provisions), len(after.Provisions)) {
		was, is := before.Provisions[i].Program().HashFiles, after.Provisions[i].Program().HashFiles
		if len(was) > 0 && len(after.MethodVariablesChanged(before)) == 0 {
			for k := range min(len(was), len(is)) {
				r.add(strings.TrimRight(was[k], "/"), strings.TrimRight(is[k], "/"))
			}
		}
	}
	return r
}

// with adds what the servers of two cells are called.
func (r renames) with(before, after *cell) renames {
	r = slices.Clone(r)
	a, b := before.provisions(), after.provisions()
	for i := range min(len(a), len(b)) {
		r.add(plan.ProvisionURL(a[i].Name), plan.ProvisionURL(b[i].Name))
		if was, is := a[i].Access().URLs, b[i].Access().URLs; len(was) > 0 && len(is) > 0 {
			r.add(was[0], is[0])
		}
	}
	return r
}

// mostAlignments bounds the search through texts that are full of renamed parts.
const mostAlignments = 100_000

// explain reports whether renaming some parts of before gives after. It does not rename every
// occurrence, since a short value such as 1 also turns up where it means something else.
func (r renames) explain(before, after string) bool {
	pending, seen := [][2]int{{0, 0}}, map[[2]int]bool{}
	for len(pending) > 0 && len(seen) < mostAlignments {
		i, k := pending[len(pending)-1][0], pending[len(pending)-1][1]
		pending = pending[:len(pending)-1]
		for ; ; i, k = i+1, k+1 {
			if i == len(before) && k == len(after) {
				return true
			}
			for _, pair := range r {
				next := [2]int{i + len(pair[0]), k + len(pair[1])}
				if strings.HasPrefix(before[i:], pair[0]) && strings.HasPrefix(after[k:], pair[1]) && !seen[next] &&
					!splitsNumber(before, i, next[0]) && !splitsNumber(after, k, next[1]) {
					pending, seen[next] = append(pending, next), true
				}
			}
			if i == len(before) || k == len(after) || before[i] != after[k] {
				break
			}
		}
	}
	return false
}

// splitsNumber keeps a device 1 that became 2 from explaining a length of 100 that became 200.
func splitsNumber(text string, from, to int) bool {
	digit := func(i int) bool { return i >= 0 && i < len(text) && text[i] >= '0' && text[i] <= '9' }
	return digit(from-1) && digit(from) || digit(to-1) && digit(to)
}

package arrowio

import "github.com/apache/arrow/go/v17/arrow"

const (
	maxFields  = 512 // with their children
	maxNesting = 4
	maxName    = 256
)

// Members of Schema.fbs's union Type.
const (
	typeInt, typeFloat, typeBinary, typeString, typeBool = 2, 3, 4, 5, 6
	typeList, typeStruct, typeFixedBinary, typeMap       = 12, 13, 15, 17
	precisionDouble                                      = 2
)

// Reader turns the messages of one file or stream into arrays.
type Reader struct {
	fields []arrow.Field
	// A dictionary's id leads to the one column that uses it.
	columnOf     map[int64]int
	dictionaries map[int]arrow.ArrayData // by column
	parsed       int
}

// Fields describes the columns.
func (r *Reader) Fields() []arrow.Field { return r.fields }

func newReader(schema flat) *Reader {
	require(schema.int16(schemaEndianness) == 0, "it is big-endian")
	r := &Reader{columnOf: map[int64]int{}, dictionaries: map[int]arrow.ArrayData{}}
	schema.tables(schemaFields, func(field flat) { r.fields = append(r.fields, r.field(field, 0)) })
	return r
}

func (r *Reader) field(stored flat, depth int) arrow.Field {
	r.parsed++
	require(r.parsed <= maxFields && depth <= maxNesting, "it has too many columns, or nests them too deeply")
	name := stored.vector(fieldName, 1)
	require(len(name) <= maxName, "a column's name is too long")
	var children []arrow.Field
	stored.tables(fieldChildren, func(child flat) { children = append(children, r.field(child, depth+1)) })
	field := arrow.Field{
		Name: string(name), Nullable: stored.byte(fieldNullable) != 0, Type: dataType(stored, children),
	}
	if stored.has(fieldEncoding) {
		encoding := stored.table(fieldEncoding)
		_, taken := r.columnOf[encoding.int64(encodingID)]
		require(depth == 0 && !taken && field.Type.ID() == arrow.STRING,
			"it has a dictionary of a kind that assay never writes")
		r.columnOf[encoding.int64(encodingID)] = len(r.fields)
		field.Type = &arrow.DictionaryType{IndexType: integer(encoding.table(encodingIndexType)), ValueType: field.Type}
	}
	return field
}

const foreignType = "a column has a type that assay never writes"

func dataType(field flat, children []arrow.Field) arrow.DataType {
	switch kind := field.byte(fieldKind); {
	case kind == typeInt:
		return integer(field.table(fieldType))
	case kind == typeFloat && field.table(fieldType).int16(onlySlot) == precisionDouble:
		return arrow.PrimitiveTypes.Float64
	case kind == typeBinary:
		return arrow.BinaryTypes.Binary
	case kind == typeString:
		return arrow.BinaryTypes.String
	case kind == typeBool:
		return arrow.FixedWidthTypes.Boolean
	case kind == typeFixedBinary:
		width := int(field.table(fieldType).int32(onlySlot))
		require(0 < width && width <= maxName, foreignType)
		return &arrow.FixedSizeBinaryType{ByteWidth: width}
	case kind == typeList && len(children) == 1:
		return arrow.ListOfField(children[0])
	case kind == typeStruct && len(children) > 0:
		return arrow.StructOf(children...)
	case kind == typeMap && len(children) == 1:
		if entry, ok := children[0].Type.(*arrow.StructType); ok && entry.NumFields() == 2 {
			return arrow.MapOf(entry.Field(0).Type, entry.Field(1).Type)
		}
	}
	panic(invalid(foreignType))
}

var integers = map[int32][2]arrow.DataType{
	8:  {arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Int8},
	16: {arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Int16},
	32: {arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Int32},
	64: {arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Int64},
}

func integer(stored flat) arrow.DataType {
	bySign, known := integers[stored.int32(intBits)]
	require(known, foreignType)
	return bySign[min(1, stored.byte(intSigned))]
}

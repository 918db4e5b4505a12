package keystore

// A javaObject is the fields that are byte arrays, by name, of a serialized Java object.
type javaObject map[string][]byte

// From the Java Object Serialization Specification, section 6.4.
const (
	streamHeader = 0xaced0005

	tcNull      = 0x70
	tcReference = 0x71
	tcClassDesc = 0x72
	tcObject    = 0x73
	tcString    = 0x74
	tcArray     = 0x75
	tcEndBlock  = 0x78
)

// javaObject reads a stream of one object, whose fields are all strings or byte arrays. That is true of the two classes
// in a secret entry, SealedObject and SecretKeySpec.
func (d *decoder) javaObject() javaObject {
	d.expect(4, streamHeader)
	d.expect(1, tcObject)
	object := javaObject{}
	for _, field := range d.classFields() {
		object[field] = d.value()
	}
	return object
}

func (d *decoder) expect(size, want uint32) {
	if d.Number(size) != want {
		d.Failed = true
	}
}

// classFields reads the descriptions of a class and its superclasses. It returns their fields in the order of the values,
// which is from the topmost class down.
func (d *decoder) classFields() (fields []string) {
	const maxClasses = 4
	for range maxClasses {
		switch d.Number(1) {
		case tcNull:
			return fields
		case tcReference:
			d.Bytes(4)
			return fields
		case tcClassDesc:
			fields = append(d.classDescription(), fields...)
		default:
			d.Failed = true
		}
	}
	d.Failed = true
	return nil
}

func (d *decoder) classDescription() (fields []string) {
	d.text()       // the name
	d.Bytes(8 + 1) // serialVersionUID and flags
	for count := d.Number(2); count > 0 && !d.Failed; count-- {
		d.Bytes(1) // the type's code
		fields = append(fields, d.text())
		d.skipString(d.Number(1)) // the type's name
	}
	d.expect(1, tcEndBlock)
	return fields
}

// value returns nil for anything but a byte array.
func (d *decoder) value() []byte {
	code := d.Number(1)
	if code != tcArray {
		d.skipString(code)
		return nil
	}
	d.classFields()
	return d.Blob()
}

func (d *decoder) skipString(code uint32) {
	switch code {
	case tcString:
		d.text()
	case tcReference:
		d.Bytes(4)
	case tcNull:
	default:
		d.Failed = true
	}
}

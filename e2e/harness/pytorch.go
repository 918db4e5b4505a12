package harness

import "path/filepath"

// PyTorchPython is the Python that e2e/fetch has installed PyTorch in.
func PyTorchPython() (string, error) {
	folder, err := cached("pytorch-2.14.1", "pytorch")
	return filepath.Join(folder, "env/bin/python"), err
}

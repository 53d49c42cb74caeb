module github.com/machinepolicy/machinepolicy

go 1.24.0

require (
	github.com/stretchr/testify v1.11.1
	golang.org/x/exp v0.0.0-20251219203646-944ab1f22d93
	pgregory.net/rapid v1.3.0
)

require (
	github.com/davecgh/go-spew v1.1.1 // indirect
	github.com/pmezard/go-difflib v1.0.0 // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)

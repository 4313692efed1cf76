// Package misuse has only tests, which call the exported API with nil and zero arguments. It is not for users.
package misuse

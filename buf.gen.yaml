version: v2
plugins:
  - local: protoc-gen-go
    out: .
    opt: module=hydranet
  - local: protoc-gen-go-grpc
    out: .
    opt: module=hydranet

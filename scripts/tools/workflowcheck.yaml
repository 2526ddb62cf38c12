decls:
  # Their results are fixed, since maps are written in key order. The checker follows their reflection into the garbage collector.
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false

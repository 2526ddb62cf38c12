(class_definition name: (_) @name) @class
(class_definition superclasses: (argument_list [(identifier) (attribute)] @base))
(class_definition superclasses: (argument_list (subscript value: (_) @base)))
(function_definition name: (_) @name) @function
(expression_statement (assignment left: (identifier) @name)) @variable
[(import_statement) (import_from_statement) (future_import_statement)] @import
(call function: [(identifier) (attribute)] @call)
(decorator [(identifier) (attribute)] @call)

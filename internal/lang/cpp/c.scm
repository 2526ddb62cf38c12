(function_definition declarator: (function_declarator declarator: (_) @name)) @function
(function_definition declarator: (pointer_declarator declarator: (function_declarator declarator: (_) @name))) @function
(function_definition declarator: (pointer_declarator declarator: (pointer_declarator declarator: (function_declarator declarator: (_) @name)))) @function
(preproc_function_def name: (_) @name) @function
(preproc_def name: (_) @name value: (_)) @variable
(struct_specifier name: (_) @name body: (_)) @class
(enum_specifier name: (_) @name body: (_)) @type
(type_definition type: [(primitive_type) (type_identifier) (sized_type_specifier) (struct_specifier !name) (enum_specifier !name)] declarator: (type_identifier) @name) @type
(preproc_include) @import
(call_expression function: [(identifier) (field_expression)] @call)

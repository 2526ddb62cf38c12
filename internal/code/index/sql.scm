(create_table (object_reference name: (_) @name)) @table
(create_view (object_reference name: (_) @name)) @table
(alter_table (object_reference name: (_) @name)) @table
(create_function (object_reference name: (_) @name)) @function

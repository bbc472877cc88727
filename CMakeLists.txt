cmake_minimum_required(VERSION 3.20)
project(icl_robot)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_packages builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package IN LISTS message_packages)
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_packages})

# rosidl has already called ament_python_install_package, and a second call is an error.
# The excluded files are what an editable pip install leaves in the source tree.
ament_get_python_install_dir(python_dir)
install(DIRECTORY icl_robot/ DESTINATION ${python_dir}/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE PATTERN "*.so" EXCLUDE
  PATTERN msg EXCLUDE PATTERN srv EXCLUDE PATTERN action EXCLUDE PATTERN stand_ins EXCLUDE)
install(DIRECTORY launch icl_robot/config DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)

find_package(tf2_msgs QUIET)
if(NOT tf2_msgs_FOUND)
  include(cmake/tf2_stand_in.cmake)
endif()

function(install_entry_point name module destination)
  # Executable already, because --symlink-install links to this file and sets no permissions.
  configure_file(cmake/entry_point.py.in entry_points/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/entry_points/${name} DESTINATION ${destination})
endfunction()

install_entry_point(icl-robot icl_robot.cli.main bin)
foreach(node camera guard memory policy proprio recorder sim)
  install_entry_point(${node}_node icl_robot.nodes.${node} lib/${PROJECT_NAME})
endforeach()
install_entry_point(teleop_node icl_robot.nodes.teleop.node lib/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# Every parameter of every node, at its default. Copy this file, and give the copy to a launch file as config:=FILE.

/**/model:
  ros__parameters:
    rate: 10.0
